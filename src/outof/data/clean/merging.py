"""`merge_labels`: one spelling for the labels of a column that look alike."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from outof.data.arrays import decoded, distinct, is_text
from outof.data.clean.labels import tidy, without_slips
from outof.data.engines.lazy import MEMBERS, LazyTable
from outof.data.frames import column_of, same_kind
from outof.data.sources import Source
from outof.notes import note


def merged(source: Source, name: str, known: Mapping[str, str]) -> Source:
    """Look-alikes take the spelling that is `known` for their plain form, or else their commonest."""
    frame = source.frame
    if isinstance(frame, LazyTable):
        seen = frame.tallied([name]).collect()
        labels, rows = decoded(column_of(seen, name)), column_of(seen, MEMBERS).to_numpy()
    else:
        labels, positions = distinct(column_of(frame, name))
        rows = np.bincount(positions, minlength=len(labels))
    if not is_text(labels):
        return source
    given, texts = labels.to_pylist(), tidy(labels).to_pylist()
    plain, spellings = without_slips(tidy(labels)).to_pylist(), dict(known)
    for at in sorted(range(len(texts)), key=lambda at: (-int(rows[at]), texts[at] or "")):
        spellings.setdefault(plain[at], texts[at])
    source = replace(source, spellings={**source.spellings, name: spellings})
    if not (changed := [at for at, text in enumerate(texts) if spellings[plain[at]] != text]):
        return source
    template = "{table}: {labels:label|labels} of {column:q} took another's spelling, as {old:q} did {new:q}."
    old, new = texts[changed[0]], spellings[plain[changed[0]]]
    note("labels_merged", template, table=source.name, labels=len(changed), column=name, old=old, new=new)
    if isinstance(frame, LazyTable):
        return replace(
            source, frame=frame.with_labels(name, {given[at]: spellings[plain[at]] for at in changed})
        )
    column = pa.array([spellings[each] for each in plain], labels.type).take(positions)
    return replace(source, frame=frame.with_columns(same_kind(column, frame.get_column(name))))
