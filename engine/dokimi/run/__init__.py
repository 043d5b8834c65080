"""The one loop: plan, schedule, budget, store and analysis."""
