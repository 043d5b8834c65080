"""Tests of a finished run's judge: against altered answers, against another judge, and against people."""
