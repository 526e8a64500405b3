"""The rules for numbers, labels, dates and total rows, which every engine shares."""
