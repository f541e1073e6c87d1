"""Random programs, each with its value worked out by plain Python from the contract's wording."""

import statistics
from dataclasses import dataclass

from builders import PEOPLE, fact, lesson

STUDENTS = [person["name"] for person in PEOPLE[1:]]
ACTS = ["open_question", "closed_question", "help_request", "claim"]
SPANS = {"alpha": (0, 40), "beta": (40, 90), "gamma": (90, 200)}
COMPARISONS = {
    "more_than": "__gt__",
    "at_least": "__ge__",
    "less_than": "__lt__",
    "at_most": "__le__",
    "exactly": "__eq__",
}


def random_lesson(chance, name):
    script, clock = [("Ms. Tanaka", 0, 1, "Hello")], 1
    for _ in range(chance.randint(0, 25)):
        who = chance.choice(["Ms. Tanaka", "Ms. Tanaka", *STUDENTS[: chance.randint(1, 4)]])
        start = max(clock + chance.randint(-1, 5), script[-1][1] + 1)
        clock = start + chance.randint(1, 6)
        acts = [chance.choice(ACTS[:2])] * (chance.random() < 0.4) + [act for act in ACTS[2:] if chance.random() < 0.3]
        script.append((who, start, clock, chance.choice(["Some rivers", "a river runs", "nothing here"]), *acts))
    script.insert(len(script), ("Ms. Tanaka", clock + 1, clock + 2, "The river again"))
    extra = [fact("activity", None, *span, value=name) for name, span in SPANS.items()]
    starts = chance.sample(range(150), chance.randint(0, 4))
    extra += [fact("hand_raise", chance.choice(STUDENTS), start + 0.5, start + 1.5) for start in starts]
    return lesson(script, extra, lesson=name)


@dataclass(frozen=True)
class Row:
    lesson: str
    id: str
    predicate: str
    who: str
    start: float
    end: float
    turn: int | None


class Reference:
    def __init__(self, lessons, chance):
        self.chance, self.ids = chance, [lines[0]["lesson"] for lines in lessons]
        facts = [(lines[0]["lesson"], f) for lines in lessons for f in lines[1:] if f["args"]]
        self.rows = [
            Row(n, f["id"], f["predicate"], f["args"][0], f["start"], f["end"], f.get("turn")) for n, f in facts
        ]
        self.said = {(n, f["turn"]): f["value"] for n, f in facts if f["predicate"] == "turn"}
        self.turns = [row for row in self.rows if row.predicate == "turn"]

    def beside(self, row, step):
        if row.turn:
            return row.turn + step
        earlier = sum(turn.lesson == row.lesson and turn.start < row.start for turn in self.turns)
        return earlier + (step > 0)

    def follows(self, first, second):
        adjacent = second.turn == self.beside(first, 1) or first.turn == self.beside(second, -1)
        return first.lesson == second.lesson and adjacent

    def mentions(self, row):
        return "river" in self.said.get((row.lesson, row.turn), "")

    def after_topic(self, row):
        mark = next(t for t in self.turns if t.lesson == row.lesson and t.who == "Ms. Tanaka" and self.mentions(t))
        return row.turn > mark.turn if row.turn else row.start >= mark.end

    def condition(self, depth):
        pick = self.chance.choice
        name, seconds, comparison = pick(list(SPANS)), pick([0, 3, 10, 40, 90]), pick(list(COMPARISONS))
        (start, end), group = SPANS[name], pick([1, 2])
        members = STUDENTS[2 * group - 2 : 2 * group]
        options = {
            "by students": lambda r: r.who in STUDENTS,
            "by teacher": lambda r: r.who == "Ms. Tanaka",
            'by "Will"': lambda r: r.who == "Will",
            f'by "Group {group}"': lambda r: r.who in members,
            f'during "{name}"': lambda r: start <= r.start < end,
            f'after "{name}"': lambda r: r.start >= end,
            f'before "{name}"': lambda r: r.start < start,
            'after "rivers"': self.after_topic,
            'about "river"': self.mentions,
            f"before {seconds} seconds": lambda r: r.start < seconds,
            f"final {seconds + 100} seconds": lambda r: r.start >= 100 - seconds,
            f"where time {comparison} 3 seconds": lambda r: getattr(float(r.end - r.start), COMPARISONS[comparison])(3),
        }
        if depth:
            text, others, _ = self.facts(depth - 1)

            def soon(a, b, own):
                return (
                    a != b and a.lesson == b.lesson and 0 <= b.start - a.end <= seconds and (a.who == b.who or not own)
                )

            options |= {
                f"followed_by ({text})": lambda r: any(self.follows(r, o) for o in others),
                f"preceded_by ({text})": lambda r: any(self.follows(o, r) for o in others),
                f"soon_after ({text}) {seconds} seconds": lambda r: any(soon(o, r, False) for o in others),
                f"soon_after_own ({text}) {seconds} seconds": lambda r: any(soon(o, r, True) for o in others),
                f"soon_before ({text}) {seconds} seconds": lambda r: any(soon(r, o, False) for o in others),
                f"soon_before_own ({text}) {seconds} seconds": lambda r: any(soon(r, o, True) for o in others),
            }
        text, holds = pick(list(options.items()))
        return (f"not {text}", lambda r: not holds(r)) if self.chance.random() < 0.25 else (text, holds)

    def facts(self, depth):
        text = self.chance.choice(["turn", "turn", "question", "hand_raise", "claim | or help_request", *ACTS])
        wanted = (
            text.replace("question", "open_question closed_question").split() if text == "question" else text.split()
        )
        rows, people = [row for row in self.rows if row.predicate in wanted], ["Ms. Tanaka", *STUDENTS]
        for _ in range(self.chance.randint(0, 2)):
            stage, holds = self.condition(depth)
            if text.startswith("hand_raise") and "about" in stage:
                continue  # a raised hand has no words, so this is deferred
            text, rows = f"{text} | {stage}", [row for row in rows if holds(row)]
            if stage.removeprefix("not ").startswith("by "):
                people = [who for who in people if holds(Row("", "", "", who, 0, 0, None))]
        return text, rows, people

    def program(self):
        text, rows, people = self.facts(1)
        other_text, others, _ = self.facts(0)
        did, others_did = {row.who for row in rows}, {row.who for row in others}
        lengths = [row.end - row.start for row in rows]
        counts = {who: sum(row.who == who for row in rows) for who in people if who in STUDENTS}
        most, least = max(counts.values(), default=0), min(counts.values(), default=0)
        by_teacher = sum(row.end - row.start for row in rows if row.who == "Ms. Tanaka")
        first = min(rows, key=lambda row: (row.lesson, row.start), default=None)
        endings = {
            "who": sorted(did),
            "who_not": sorted(set(people) - did),
            "count": len(rows),
            "any": bool(rows),
            "who | count": len(did),
            "total time": sum(lengths),
            "average time": statistics.mean(lengths) if rows else None,
            "median time": statistics.median(lengths) if rows else None,
            "maximum time": max(lengths, default=None),
            "when": first and first.start,
            "first | who": [first.who] if first else [],
            "lesson_count": len({row.lesson for row in rows}),
            "in_every_lesson | who": sorted(w for w in did if {r.lesson for r in rows if r.who == w} == set(self.ids)),
            "per student | count": counts,
            "per student | count | most": sorted(w for w in counts if counts[w] == most > 0) or None,
            "per student | count | least": sorted(w for w in counts if counts[w] == least) or None,
            "per student | count | having at_least 2": sorted(w for w in counts if counts[w] >= 2),
            "per lesson | count": {name: sum(row.lesson == name for row in rows) for name in self.ids},
            "per activity | count": {name: sum(a <= row.start < b for row in rows) for name, (a, b) in SPANS.items()},
            "of_which | by teacher | share time": by_teacher / sum(lengths) if rows else None,
            f"who | and ({other_text})": sorted(did & others_did),
            f"who | but_not ({other_text})": sorted(did - others_did),
            f"who | or ({other_text})": sorted(did | others_did),
            f"count | is more_than ({other_text} | count)": len(rows) > len(others),
        }
        ending, value = self.chance.choice(list(endings.items()))
        return f"{text} | {ending}", value, rows if ending == "count" else []
