"""Reading the true and the predicted labels as one set of classes, however each column spells them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from outof.analyses.slices.features import values_of
from outof.checks import Integers, Mask
from outof.data.arrays import as_text
from outof.data.clean.counts import meaning_of
from outof.data.clean.labels import tidy
from outof.data.clean.numbers import BLANKS, parse_number, plain
from outof.data.clean.untidy import COUNTED_AS_MISSING, note_set_aside
from outof.data.rows import Rows
from outof.errors import InputError
from outof.notes import note
from outof.wording import listed, option, quoted, quoted_list

MOST_CLASSES = 50_000
# A double holds this many digits, so longer codes are compared as text.
_LONGEST_NUMBER = 15


@dataclass(frozen=True, slots=True)
class Predictions:
    """Each row's class in the truth and then in each model, as a position in `classes`, or -1 for a blank."""

    classes: list[str]
    columns: list[Integers]
    missing: Mask
    # The class that counts as positive, if one was named or the labels are 1/0 or the like.
    event: int | None

    def events(self, metric: str) -> list[int | None]:
        """The positive class of each search."""
        return [*range(len(self.classes))] if metric != "error" and self.event is None else [self.event]


def read_predictions(rows: Rows, names: Sequence[str], event: object) -> Predictions:
    """`names` are the column of the truth and then those of the models."""
    spellings, positions = zip(*(_labels(rows, name) for name in names), strict=True)
    wanted = None if event is None else str(event).strip()
    blanks = BLANKS - {plain(wanted)} if wanted else BLANKS
    seen = [{text for text in texts if plain(text) not in blanks} for texts in spellings]
    is_binary = all(meaning_of(text) in (0.0, 1.0) for texts in seen for text in texts)
    groups = [_spelled_as(seen, 0.0), _spelled_as(seen, 1.0)] if is_binary else _classes(seen)
    class_of = {text: at for at, group in enumerate(groups) for text in group}
    classes = [group[0] if group else str(at) for at, group in enumerate(groups)]
    narrow = np.min_scalar_type(-len(classes) - 1)
    columns = [
        np.array([class_of.get(text, -1) for text in texts], narrow).take(at)
        for texts, at in zip(spellings, positions, strict=True)
    ]
    missing = _missing(rows, names, columns)
    if not is_binary:
        true_classes = sorted({class_of[text] for text in seen[0]})
        for name, column in zip(names[1:], columns[1:], strict=True):
            _check_foreign(rows, (names[0], name), classes, true_classes, columns[0], column)
        _note_strays(classes)
    if merged := [group for group in groups if len(group) > 1]:
        sets = listed((" / ".join(map(quoted, group[:4])) for group in merged), len(merged), most=3)
        note("classes_merged", "Labels that differ only in spelling count as one class: {sets}.", sets=sets)
    if wanted is None:
        return Predictions(classes, columns, missing, 1 if is_binary else None)
    meaning = meaning_of if is_binary else _meaning
    alike = [at for at, label in enumerate(classes) if meaning(label) == meaning(wanted)]
    if wanted not in class_of and len(alike) != 1:
        raise InputError(
            f"{rows.source.name}: no row has the event {quoted(event)}. The labels are "
            f"{quoted_list(classes)}.\nPass one of those as {option('event')}."
        )
    return Predictions(classes, columns, missing, class_of[wanted] if wanted in class_of else alike[0])


def _labels(rows: Rows, name: str) -> tuple[list[str], Integers]:
    labels, positions = values_of(rows.column(name))
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"{rows.source.name}: {quoted(name)} has {len(labels):,} different values, and there can be at "
            f"most {MOST_CLASSES:,} classes. If they are scores, turn them into labels with a threshold."
        )
    return [text or "" for text in tidy(as_text(labels)).to_pylist()], positions


def _meaning(label: str) -> Hashable:
    """Among many classes `t` and `y` are two letters, so only case and a number's form are overlooked."""
    cell = plain(label)
    number = parse_number(cell.replace(",", "."), ".") if len(cell) <= _LONGEST_NUMBER else math.nan
    return cell if math.isnan(number) else number


def _spelled_as(seen: Sequence[set[str]], meaning: float) -> list[str]:
    return list(dict.fromkeys(t for texts in seen for t in sorted(texts) if meaning_of(t) == meaning))


def _classes(seen: Sequence[set[str]]) -> list[list[str]]:
    """The spellings of each class, the truth's first. Those that every column tells apart stay apart."""
    by_meaning = defaultdict(list)
    for text in dict.fromkeys(text for texts in seen for text in sorted(texts)):
        by_meaning[_meaning(text)].append(text)
    groups, apart = [], []
    for meaning in sorted(by_meaning, key=lambda meaning: (isinstance(meaning, str), meaning)):
        group = by_meaning[meaning]
        if len(group) > 1 and all(texts.issuperset(group) for texts in seen):
            apart.append(" / ".join(map(quoted, group[:4])))
            groups += [[text] for text in group]
        else:
            groups.append(group)
    if apart:
        template = (
            "The truth and the predictions both hold {sets:list}, so these are separate classes, and one for "
            "the other is an error. If they are one class, spell them alike."
        )
        note("classes_apart", template, sets=apart)
    return groups


def _missing(rows: Rows, names: Sequence[str], columns: Sequence[Integers]) -> Mask:
    blanks = [column < 0 for column in columns]
    missing: Mask = np.logical_or.reduce(blanks)
    if missing.any():
        where = ", ".join(
            f"{quoted(name)} in {rows.how_many(blank):,}"
            for name, blank in zip(names, blanks, strict=True)
            if blank.any()
        )
        if missing.all():
            raise InputError(
                f"{rows.source.name}: no row has both a truth and a prediction (blank: {where}). "
                "Check the columns' names, and the export."
            )
        note_set_aside(rows, missing, f"a blank ({where})", f"added to no figure. {COUNTED_AS_MISSING}")
    return missing


def _note_strays(classes: Sequence[str]) -> None:
    """A word beside 1 and 0 is likelier a row of units, or an unknown outcome, than a third class."""
    meanings = list(map(meaning_of, classes))
    strays = [label for label, meaning in zip(classes, meanings, strict=True) if isinstance(meaning, str)]
    if set(meanings) - set(map(meaning_of, strays)) == {0.0, 1.0} and len(strays) <= 2:
        template = (
            "Beside 1/0 or yes/no, the labels include {labels:q}, and any such label is a class. To leave "
            "its rows out, pass {@drop}."
        )
        note("stray_classes", template, labels=strays)


def _check_foreign(
    rows: Rows,
    names: tuple[str, str],
    classes: Sequence[str],
    true_classes: list[int],
    truth_of_row: Integers,
    predicted: Integers,
) -> None:
    """Predictions that are never the truth may be scores, or the same classes under other names."""
    is_foreign = np.ones(len(classes) + 1, bool)
    is_foreign[[*true_classes, -1]] = False
    faulty = is_foreign.take(predicted)
    if not faulty.any():
        return
    (truth, model), row = map(quoted, names), int(faulty.argmax())
    foreign = [classes[at] for at in np.unique(predicted[faulty])]
    true_labels = [classes[at] for at in true_classes]
    first = f"{rows.place(row)}: {model} is {rows.cell(names[1], row)}"
    first += f", but {truth} holds {quoted_list(true_labels)}"
    are_grades = len(true_labels) <= 2 < len(foreign) and all(isinstance(_meaning(f), float) for f in foreign)
    if are_grades or (any(map(_is_fraction, foreign)) and not any(map(_is_fraction, true_labels))):
        raise InputError(f"{first}.\nThese look like scores. Turn them into labels with a threshold.")
    if rows.how_many(faulty) == rows.how_many(predicted >= 0):
        raise InputError(f"{first}, and the two have no label in common.\nGive both the same labels.")
    _check_coding(rows, names, classes, truth_of_row, predicted)
    template = (
        "{model:q} has labels that {truth:q} never has, in {rows:row|rows}: {labels:q}. They count as "
        "classes of their own, so such a prediction is never right."
    )
    note(
        "foreign_classes",
        template,
        truth=names[0],
        model=names[1],
        rows=rows.how_many(faulty),
        labels=foreign,
    )


def _check_coding(
    rows: Rows, names: tuple[str, str], classes: Sequence[str], truth: Integers, predicted: Integers
) -> None:
    """Refuse the same classes under other codes that overlap, such as 1 and 2 against 0 and 1."""
    true, guessed = (set(np.unique(column).tolist()) - {-1} for column in (truth, predicted))
    if true <= guessed or guessed <= true:
        return
    numbers = np.array(
        [*(each if isinstance(each, float) else np.nan for each in map(_meaning, classes)), np.nan]
    )
    gaps = numbers[predicted] - numbers[truth]
    is_shifted = max(np.count_nonzero(gaps == shift) for shift in (-1, 1)) > np.count_nonzero(gaps == 0)
    # Between two labels each, a word such as "unsure" may be a model's own, but a number is another code.
    if is_shifted or (len(true) == len(guessed) == 2 and not np.isnan(numbers[list(true ^ guessed)]).any()):
        (first, second), held = (
            map(quoted, names),
            [[classes[at] for at in sorted(each)] for each in (true, guessed)],
        )
        raise InputError(
            f"{rows.source.name}: {first} holds {quoted_list(held[0])}, but {second} holds "
            f"{quoted_list(held[1])}. These look like the same classes under other codes.\n"
            "Give both the same labels."
        )


def _is_fraction(label: str) -> bool:
    number = parse_number(plain(label).replace(",", "."), ".")
    return math.isfinite(number) and not number.is_integer()
