"""The text of --help. It imports nothing heavy."""

from neuroevo.experiments import catalog

COMMANDS = {
    "evolve": "Play tasks from scratch and continually, and compare the two.",
    "report": "Rank and report the jobs in a folder, finished or not.",
    "replay": "Play a job's best controller or policy, and write a GIF.",
    "reproduce": "Run published experiments, and set the results beside theirs.",
}
USAGE = {
    "evolve": """[-m] [--config-dir DIR] [SETTING=VALUE ...]

  net=elman case=C                    one job, into a new folder under outputs/
  -m net=mlp,elman case=A,B,C         a sweep, ranked by rank_by=area
  'case.tasks=[{start:3,goal:11}]'    your own tasks
  +preset=nisioti_ga world=acrobot    a life of twenty changing tasks, as published
  resume=DIR                          go on with a job or a sweep
  method=lamarck --cfg job            show every setting as it would be used
  --hydra-help                        Hydra's own flags, such as -sc for tab completion

Other settings: runs, seed, generations, episodes, conditions, task_signal, engine, device, threads, fitness,
start_from, hydra.run.dir, and those under each group below, such as method.population or net.hidden.""",
    "report": """DIR [rank_by=area]

Writes report.html, summary.csv, runs.csv and the figures as PDF into DIR. A sweep keeps its own rank_by.""",
    "replay": """DIR [run=N] [task=N] [condition=scratch|continual] [gif=PATH] [trust=MODULE] [--config-dir DIR]

Runs count from 0 and tasks from 1. By default: the fittest run on the last task, in the continual condition.
A job that used your own code needs trust=, with the name of that module.""",
    "reproduce": """[study=seeds] [quick=true] [seed=0] [threads=N] [hydra.run.dir=DIR]

Writes report.html into a new folder under outputs/.

  study=seeds      the two founding papers, with each claim's verdict in claims.json
  study=nisioti    the lifelong benchmark, with a folder for each job; if stopped, it goes on in the same DIR""",
}


def _choices() -> str:
    lines = []
    for group in catalog.GROUPS:
        lines += ["", f"{group}=", *(f"  {name:17} {catalog.summary(group, name)}" for name in catalog.names(group))]
    return "\n".join(lines)


def general_help() -> str:
    commands = "\n".join(f"  {name:17} {purpose}" for name, purpose in COMMANDS.items())
    return f"usage: neuroevo COMMAND [--help] [SETTING=VALUE ...]\n\n{commands}\n{_choices()}"


def command_help(command: str) -> str:
    text = f"{COMMANDS[command]}\n\nusage: neuroevo {command} {USAGE[command]}"
    return f"{text}\n{_choices()}" if command == "evolve" else text
