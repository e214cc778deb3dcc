"""Which memories need a verdict, how they are shown, and what each verdict changes."""
