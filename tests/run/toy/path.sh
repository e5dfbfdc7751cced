# shellcheck shell=bash
# Each test writes its own.
