"""What all HTML reports share: the page's shell, typeset mathematics, charts and embedded figures.

Start with `page.py`. Each report lies beside what it reports on.
"""
