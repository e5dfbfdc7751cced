"""The methods beyond the paper. Each changes a training set, and gives the `si` of the new one."""
