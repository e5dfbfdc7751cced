# Laid over conf/speaker.yaml.
ubm:
  gaussians: 256
