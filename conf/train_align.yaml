# What `pyfa train-align` lays over asr.yaml.
features:
  type: mfcc_0
  dither: 1.0
  normalise: speaker_mean
# Aligning then says what is amiss with each utterance that training skipped.
skip:
  max_fraction: 1.0
hmm:
  gaussians: 8
  flat_iterations: 20
  split_iterations: 2
  final_iterations: 4
lda:
  context: 3
sat:
  passes: 1
