no_regression: true
