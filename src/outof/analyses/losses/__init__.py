"""`losses`: from events to losses at return periods."""
