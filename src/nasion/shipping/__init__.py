"""The making of what ships in `nasion/data`, from ICT-FaceKit and a seed."""
