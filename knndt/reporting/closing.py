"""What `knndt run` prints at its end: the answer first, on one screen. `knndt compare` has the rest."""

import shlex
import textwrap
from collections.abc import Sequence

from knndt.analysis.comparison import by_dataset
from knndt.analysis.ranking import rankings
from knndt.errors import counted, listing
from knndt.reporting.check_tables import check_lines
from knndt.reporting.columns_of_text import aligned
from knndt.reporting.leaderboard import score_tables, wide_caveat, wide_tables
from knndt.reporting.markup import Block
from knndt.reporting.overall import MOST_NAMED, mean_ranks, overall_answer, ranking_scope
from knndt.reporting.retired import retired_notes
from knndt.reporting.verdicts import baseline_warnings, beats_baseline, cautions, first_leader, score_caveats
from knndt.reporting.winners import run_notes, winner
from knndt.store.folder import FinishedStudy

SCREEN_LINES, SCREEN_WIDTH = 24, 100


def closing(studies: Sequence[FinishedStudy], where: Sequence[str], store: Sequence[str]) -> list[Block]:
    """`where` is the options that name the workspace, and `store` those that name the MLflow store."""
    steps = _next_steps([study for study in studies if not study.record.replay], where, store)
    fewer_steps = [*steps[:2], *steps[2:][-1:]]
    room = SCREEN_LINES - _height(["", *fewer_steps])
    body = (_of_one if len(by_dataset(studies)) == 1 else _of_several)(studies, room)
    return ["", *body, *(steps if _height(["", *body, *steps]) <= SCREEN_LINES else fewer_steps)]


def _of_one(studies: Sequence[FinishedStudy], room: int) -> list[Block]:
    """Cautions are shown in full, even if they overfill the screen."""
    blocks: list[Block] = [
        *overall_answer(studies, []),
        *(f"Caution: {text}" for text in cautions(studies)),
        "",
    ]
    blocks += [[row[1:] for row in table] for table in score_tables(studies)]
    blocks += check_lines(first_leader(studies))
    if any(map(beats_baseline, studies)):  # or else the answer has said it
        blocks += filter(None, [" ".join(baseline_warnings(studies))])
    for study in studies:
        lines = [winner(study)] * bool(study.result.best_params) + run_notes(study)
        blocks += [f"{study.record.model}: {line}" for line in lines]
    caveats = [*retired_notes(studies), *score_caveats(studies)]
    if (positive := studies[0].record.data.positive) is not None:
        caveats.insert(0, f"The positive class is {positive}.")
    notes = [f"{study.record.model}: {note}" for study in studies for note in study.result.notes]
    if _height([*blocks, *notes, *caveats]) > room and notes:
        notes = [f"The report has {counted(len(notes), 'note')} on these searches."]
    return [*blocks, *notes, *caveats]


def _of_several(studies: Sequence[FinishedStudy], room: int) -> list[Block]:
    """A row for each dataset, and each caution in full, as far as there is room."""
    ranked = rankings(studies)
    answer = [*overall_answer(studies, ranked), *(line for one in ranked for line in ranking_scope(one))]
    ending = score_caveats(studies, intervals=False)
    if replays := [study.record.label for study in studies if study.record.replay]:
        ending.insert(
            0, f"Exported configurations are not on the leaderboard: {listing(replays, MOST_NAMED)}."
        )
    if failed := [study.record.label for study in studies if study.result.failed]:
        ending.insert(0, f"Some trials failed in {listing(failed, MOST_NAMED)}.")
    ranks: list[Block] = [*map(mean_ranks, ranked)]
    wide = wide_tables(studies, ranked)
    tables: list[Block] = ["", *wide, wide_caveat(studies)]
    is_narrow = all(len(aligned(table)[0]) <= SCREEN_WIDTH for table in wide)
    room -= _height([*answer, *ending])
    warnings = _cautions_within(studies, room - _height(ranks))
    fits = is_narrow and _height([*warnings, *tables]) <= room
    return [*answer, *warnings, *(tables if fits else ranks), *ending]


def _cautions_within(studies: Sequence[FinishedStudy], room: int) -> list[str]:
    """Those that do not fit are still pointed to, by their datasets' names."""
    about: dict[str, list[str]] = {}
    for dataset, own in by_dataset(studies).items():
        for text in cautions(own):
            about.setdefault(text, []).append(dataset)
    lines = [f"Caution ({listing(names, MOST_NAMED)}): {text}" for text, names in about.items()]
    for shown in range(len(lines), -1, -1):
        rest = dict.fromkeys(name for names in list(about.values())[shown:] for name in names)
        kept = lines[:shown] + [f"Caution: `knndt compare` has warnings on {listing(rest, 20)}."] * bool(rest)
        if _height(kept) <= room:
            break
    return kept


def _next_steps(searches: Sequence[FinishedStudy], where: Sequence[str], store: Sequence[str]) -> list[str]:
    if not searches:
        return []
    (dataset, own), *others = by_dataset(searches).items()
    steps = {
        "browse the runs": ["ui", *store],
        "one file to send": ["report", "-o", "report.html"],
        "a row per dataset" if others else "the paired differences": ["compare", *["--wide"] * bool(others)],
        f"save {first_leader(own).record.model}, or --model NAME": ["export", dataset, "-o", "best"],
    }
    typed = {what: shlex.join(["knndt", *words, *where]) for what, words in steps.items()}
    width = max(map(len, typed.values()))
    return ["Next:", *(f"  {command:<{width}}  # {what}" for what, command in typed.items())]


def _height(blocks: Sequence[Block]) -> int:
    """A table has a rule under its header, and a blank line after it."""
    return sum(
        max(len(textwrap.wrap(block, SCREEN_WIDTH)), 1) if isinstance(block, str) else len(block) + 2
        for block in blocks
    )
