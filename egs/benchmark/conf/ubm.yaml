# Laid over conf/speaker.yaml, for the UBM that is timed. It keeps its size on a subset, and
# more iterations would change no timing.
ubm:
  min_frames_per_gaussian: 1
  iterations: 2
