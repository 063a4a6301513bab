"""`objects`: finds the outlines in the pixels, and learns which relation among them matters.

`outlines` finds the objects, `scene` measures them, `grammar` lists what can be said about a
panel, `evidence` turns that into support for each answer, and `model` weighs the support.
"""
