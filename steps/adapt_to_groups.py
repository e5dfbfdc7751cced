#!/usr/bin/env python3
"""Adapt si to each labelled group by MLLR and MAP: oracle_age and oracle_sex_age."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_input("si_model", help="si.npz, from train_hmm.py")
    parser.add_output("out_dir", help="receives <system>.npz")
    with parser.start() as step:
        from dataclasses import replace

        from pyfa.pipeline.asr.class_models import adapt
        from pyfa.pipeline.asr.systems import ORACLE_GROUPS
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        si = training.load(step.args.si_model).hmm()
        for system in training.planned("oracle"):
            groups = ORACLE_GROUPS[system]
            model = adapt(training, system, si, [training.in_group(group) for group in groups])
            training.save(system, replace(model, groups=groups))


if __name__ == "__main__":
    run_script(main)
