"""Recognition: lexicons, graphs, plain and stranded HMMs, speaker classes, adaptation and decoding."""
