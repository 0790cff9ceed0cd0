presets:
  last_week:
    description: Monday to Sunday of the week before the run
    window:
      size: 1w
      truncate_to: w
