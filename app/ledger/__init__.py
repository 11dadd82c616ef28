"""Charges, payments, and the rules that settle one against the other.

`billing` stores a charge, `recording` its payment, and `settlement` applies one to the other. Both of the first ask
`matching` which boleto they have in hand. `corrections` is all that a person can do to the result. The modules beside
them search it, add it up and audit it.
"""
