"""The source-filter voice of the built-in corpora. It takes and returns arrays."""
