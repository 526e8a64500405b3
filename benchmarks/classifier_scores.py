"""Cross-validated accuracy and log loss of each prior, on a file of sentences with a tab and a label."""

import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from outof.sklearn import NaiveBayes

MODELS = [
    MultinomialNB(),
    NaiveBayes(),
    NaiveBayes(predictive=True),
    NaiveBayes("add-one"),
    NaiveBayes("jeffreys"),
    NaiveBayes("learn"),
    NaiveBayes("learn", calibrate=True),
]


def main(path: str) -> None:
    lines = Path(path).read_text("utf-8").splitlines()
    texts, labels = map(np.array, zip(*(line.rsplit("\t", 1) for line in lines), strict=True))
    # The second pair of columns keeps one in four of the first label's sentences.
    uneven = (labels != labels[0]) | (np.cumsum(labels == labels[0]) % 4 == 0)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
    print("| classifier | accuracy | log loss | accuracy, 4 to 1 | log loss, 4 to 1 |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for model in MODELS:
        pipeline, figures = make_pipeline(CountVectorizer(), model), []
        for rows in (slice(None), uneven):
            found = cross_validate(
                pipeline, texts[rows], labels[rows], cv=folds, scoring=["accuracy", "neg_log_loss"]
            )
            figures += [found["test_accuracy"].mean(), -found["test_neg_log_loss"].mean()]
        print(f"| `{model}` | {' | '.join(f'{figure:.3f}' for figure in figures)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
