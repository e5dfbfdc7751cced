"""Classical speech modelling: speaker verification, and recognition of adults and children."""
