# Laid over conf/asr.yaml, for the recognisers that are timed. They are those of egs/speechocean762,
# but keep their size on a subset.
language:
  model: bigram
  silence_probability: 0.2
hmm:
  min_frames_per_gaussian: 1
  quiet_silence: false
  flat_iterations: 10
  final_iterations: 24
decoding:
  penalty: 0.0
  beam: 20.0
