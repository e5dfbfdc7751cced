# shellcheck shell=bash
# Where the jobs run: local, slurm, sge, pbs, or dask for a scheduler that is already running.
# --cmd overrides it. On a cluster, --nj is the number of jobs, each with one core.
export PYFA_CMD="${PYFA_CMD:-local}"

# Limits of each job. A job that reaches its time limit is replaced.
export PYFA_QUEUE="${PYFA_QUEUE:-}"
export PYFA_MEMORY="${PYFA_MEMORY:-4GB}"
export PYFA_WALLTIME="${PYFA_WALLTIME:-04:00:00}"
# More options for sbatch or qsub, such as "--account=speech".
export PYFA_JOB_OPTIONS="${PYFA_JOB_OPTIONS:-}"
# The network interface that joins the nodes, such as ib0, if it is not the default one.
export PYFA_INTERFACE="${PYFA_INTERFACE:-}"

# For dask: the scheduler's address, such as tls://host:8786.
export PYFA_SCHEDULER="${PYFA_SCHEDULER:-}"
