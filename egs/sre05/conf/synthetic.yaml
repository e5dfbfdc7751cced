# Laid over conf/speaker.yaml for the built-in corpus only.
ubm:
  gaussians: 128
robust:
  gaussians: 64
  sessions: 160
