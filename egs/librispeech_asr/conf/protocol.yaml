# For LibriSpeech alone. Your own recordings keep their band, up to best.sample_rate.
features:
  sample_rate: 8000
