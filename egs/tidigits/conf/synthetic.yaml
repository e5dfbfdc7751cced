# The built-in corpus is a sixteenth of TIDIGITS.
hmm:
  gaussians: 8
classes:
  counts: [2, 4, 8]
  gaussians: 64
