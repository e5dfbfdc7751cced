features:
  type: mfcc_0
  dither: 1.0
  normalise: speaker_mean
# The monophones serve only to align.
hmm:
  gaussians: 8
  quiet_silence: false
  flat_iterations: 10
  split_iterations: 2
  final_iterations: 4
training:
  beam: 100.0
lda:
  context: 3
sat:
  passes: 1
sub:
  widening: 1.4
search:
  lm_weight: 12.5
  penalty: 6.0
  beam: 175.0
