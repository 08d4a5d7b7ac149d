"""Run benchmarks, print their tables and save them as JSON in out/bench/."""

import argparse
import importlib
import json
import pkgutil
import platform
import time

import bench
from bench._measure import output
from freeboundary.cli.choices import add_choices, chosen_methods


def main() -> None:
    known = [
        module.name for module in pkgutil.iter_modules(bench.__path__) if not module.name.startswith("_")
    ]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("topics", nargs="*", default=known, help=f"any of {', '.join(known)}; by default all")
    add_choices(parser.add_argument_group("the methods of the topic refinement").add_argument)
    options = parser.parse_args()
    try:
        topics, methods = options.topics, chosen_methods(options)
    except ValueError as error:
        parser.error(str(error))
    if unknown := set(topics) - set(known):
        parser.error(f"there is no topic {unknown.pop()}; choose from {', '.join(known)}")
    print(f"Python {platform.python_version()} on {platform.platform()}")
    for name in topics:
        start = time.perf_counter()
        topic = importlib.import_module(f"bench.{name}")
        print(f"\n== {name}: {topic.__doc__.splitlines()[0]}")
        saved = {}
        for table in topic.run(methods) if name == "refinement" else topic.run():
            print(f"\n{table}", flush=True)
            saved[table.title] = table.to_records()
        output(f"{name}.json").write_text(json.dumps(saved, indent=1))
        print(f"\n({time.perf_counter() - start:.0f} s)")


if __name__ == "__main__":
    main()
