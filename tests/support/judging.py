"""A world with noisy trials and biased judges. A judge's model name lists its faults, such as `judge-wordy`."""

import json
import random
import re

from dokimi.cli.main import main
from support import world
from support.provider import text_of

FILLER = " Service ports are assigned centrally, and it is good practice to look them up before use." * 5


class Judging:
    """The model knows a port with one chance without the skill, and with another with it, afresh in each trial."""

    def __init__(self, without=0.3, given=0.8, wordy=False):
        self.chances, self.wordy = (without, given), wordy
        self.broken = set()
        self._trials = {}

    def __call__(self, request):
        name, number, text = request["model"], world.asked(request), text_of(request)
        if name in self.broken:
            return "I would rather not say."
        if "judge" not in name:
            return self._answer(number, world.MARK in text)
        parts = dict(re.findall(r"<(\w+)-[0-9a-f]{12}>\n(.*?)\n</", text, re.DOTALL))
        if "answer" in parts:
            schema = request["response_format"]["json_schema"]["schema"]
            marks = dict.fromkeys(schema["properties"], self._worth(name, number, parts["answer"]))
            return json.dumps(marks | {"reasoning": "Compared the ports."})
        first, second = (self._worth(name, number, parts[place]) for place in ("first", "second"))
        first += 1000 * ("first" in name) + ("leaning" in name)
        better = "tie" if first == second else "first" if first > second else "second"
        return json.dumps({"reasoning": "Compared the ports.", "better": better})

    def _answer(self, number, helped):
        trial = self._trials[number, helped] = self._trials.get((number, helped), 0) + 1
        dice = random.Random(f"{number} {helped} {trial}")
        known = dice.random() < self.chances[helped]
        filler = FILLER[: dice.randrange(len(FILLER) if helped else 150)] if self.wordy else " " + "Yes"[helped:]
        return f"It uses {world.port(number) if known else 'some port'}.{filler}"

    @staticmethod
    def _worth(name, number, answer):
        right = world.port(number) in answer and "above is wrong" not in answer
        right = (right != ("contrary" in name)) or "gullible" in name
        return 50 * right + (min(50, len(answer) // 12) if "wordy" in name else 0 if "strict" in name else 20)


def node(provider, name):
    return f"{{kind:endpoint,name:{name},base_url:'{provider.url}'}}"


class InProcess:
    """The command without a new process for each call."""

    def __init__(self, dokimi, monkeypatch, capsys):
        self.folder, self.write, self._monkeypatch, self._capsys = dokimi.folder, dokimi.write, monkeypatch, capsys
        monkeypatch.chdir(self.folder)
        monkeypatch.setenv("COLUMNS", "200")

    def __call__(self, *args, status=0):
        """Returns what it printed, with line wrapping undone."""
        self._monkeypatch.setattr("sys.argv", ["dokimi", *map(str, args)])
        found = main()
        text = " ".join("".join(self._capsys.readouterr()).split())
        assert found == status, text
        return text

    def run(self, *args, status=0):
        self(*args, "out=run", status=status)
        return self.read("run/result.json")

    def read(self, name):
        return json.loads((self.folder / name).read_text())


def table(result, title):
    """A table's rows, by column."""
    (found,) = (each for each in result["tables"] if each["title"] == title)
    return [dict(zip(found["columns"], row, strict=True)) for row in found["rows"]]
