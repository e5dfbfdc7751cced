# Laid over conf/speaker.yaml. The protocol fixes the sizes. The rest was chosen on the development
# folds: see README.md.
vad:
  alpha: 1.5
  quiet_db: 30
ubm:
  gaussians: 256
  iterations: 30
subspace:
  iterations: 30
