# The protocol keeps every system at 8 kHz.
best:
  sample_rate: 8000
