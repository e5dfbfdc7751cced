# For --config: every target, with the papers' sizes and a million trials.
recipes:
  long: [trials, sre05, tidigits]
