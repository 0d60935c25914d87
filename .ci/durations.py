"""Print where a run's time went, from the reports of nox and pytest in a folder."""

import json
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def show(title: str, seconds: Counter[str], n: int | None = None) -> None:
    print(f"\n{title}")
    for name, duration in seconds.most_common(n):
        print(f"{duration:7.1f} s  {name}")


def main(folder: Path) -> None:
    for report in sorted(folder.glob("*.xml")):
        modules, tests = Counter(), Counter()
        for case in ElementTree.parse(report).iter("testcase"):
            module, seconds = case.get("classname"), float(case.get("time", 0))
            function = case.get("name").partition("[")[0]
            modules[module] += seconds
            tests[f"{module}::{function}"] += seconds
        show(f"{report.stem}: slowest modules", modules, 5)
        show(f"{report.stem}: slowest tests, each with all its cases", tests, 10)
    sessions = json.loads((folder / "sessions.json").read_text())["sessions"]
    names = [min(session["signatures"] or [session["name"]], key=len) for session in sessions]
    durations = [session["duration"] for session in sessions]
    show("Sessions, some of which overlap", Counter(dict(zip(names, durations, strict=True))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
