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
