"""Write the shipped bank, from text/bank.txt: python -m benchmarks.fitting.bank"""

import numpy as np
from safetensors.numpy import save

from benchmarks.fitting.searches import entries, vectors_of
from gtpsearch.gtp.backbone.spec import SHIPPED_BANK

if __name__ == "__main__":
    SHIPPED_BANK.write_bytes(save({"vectors": vectors_of(entries("bank")).astype(np.float16)}))
