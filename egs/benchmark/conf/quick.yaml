# For --config: a rough comparison with the peers in a few minutes, and no whole recipes.
utterances: 400
timing:
  repeats: 2
kaldi:
  beams: [5.0, 6.0, 7.0, 10.0]
recipes:
  threads: []
