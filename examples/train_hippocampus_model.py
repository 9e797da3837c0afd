"""Train the shape model that ``mrep_geomstats.datasets`` ships.

Usage: python examples/train_hippocampus_model.py LABEL_FOLDER
"""

import sys

from mrep_geomstats import io, study
from mrep_geomstats.datasets.download import CREDIT
from mrep_geomstats.datasets.simulated import MODEL_PATH
from mrep_geomstats.learning import PGA

if __name__ == "__main__":
    analysis = study.analyze(sys.argv[1], label="1+2", n_jobs=-1)
    pga = PGA(analysis.alignment.space_, n_components=0.98).fit(analysis.aligned)
    credit = f"The shape model was trained on {len(analysis.cohort)} hippocampi of the {CREDIT}"
    io.save(io.ShapeModel.from_pga(pga, analysis.cohort.lattice, credit), MODEL_PATH)
    print(*study.summary(analysis), f"Wrote {pga.n_components_} modes to {MODEL_PATH}", sep="\n")
