"""Study-level figures. Only this package imports matplotlib, and it never uses pyplot."""
