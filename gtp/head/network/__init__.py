"""The GTP network, one module for each block of the paper.

Yuan, Ma and Zhu, "Sentence Specified Dynamic Video Thumbnail Generation", ACM MM 2019. Equation
numbers are the paper's. In shapes, B is the batch, T the clips and N the words. A mask is true
where a row is not padding, and padding always comes last.
"""
