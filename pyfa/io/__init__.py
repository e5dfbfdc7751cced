"""Archives, audio, data directories and model files: the only code that knows a file format."""
