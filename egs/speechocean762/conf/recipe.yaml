# The words of the transcripts are phones.
language:
  model: bigram
  silence_probability: 0.2
# On held-out speakers this start was 0.6 points better than the default one.
hmm:
  quiet_silence: false
  flat_iterations: 10
scoring:
  unit: phone
decoding:
  penalty: 0.0
  beam: 20.0
tuning:
  max_utterances: 250
  penalties: [-10.0, -5.0, 0.0, 5.0]
