# For --config: everything, with the papers' sizes and a million trials.
recipes:
  long: [trials, sre05, tidigits]
