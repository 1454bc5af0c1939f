"""Print a lower bound on lungmask's seconds for a scan. Run by peers.py, with the Python that has lungmask.

Its R231 network gets random weights, which cost as much to run as trained ones, so nothing is downloaded. A batch of
slices is timed and scaled to the scan. Imports, reading, post-processing and writing are left out.
"""

import sys
import time

import numpy as np
import SimpleITK as sitk
import torch
from lungmask.resunet import UNet
from lungmask.utils import preprocess

BATCH = 20

volume = sitk.GetArrayFromImage(sitk.ReadImage(sys.argv[1]))
slices = volume[np.linspace(0, len(volume) - 1, BATCH).astype(int)]
network = UNet(n_classes=3, padding=True, depth=5, up_mode="upsample", batch_norm=True).eval()
with torch.inference_mode():
    network(torch.zeros(1, 1, 256, 256))
    start = time.perf_counter()
    crops, _ = preprocess(slices, resolution=[256, 256])
    network(torch.from_numpy((crops[:, None].astype(np.float32) + 1024) / 1624))
print((time.perf_counter() - start) * len(volume) / BATCH)
