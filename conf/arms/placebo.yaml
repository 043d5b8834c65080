# With one arm of your own: arms=placebo +arms.skill=skill:PATH
placebo: placebo
