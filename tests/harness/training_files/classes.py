"""The older class API: a base class, operators as attributes, and the GPU's number as the shard."""

from nvidia.dali import Pipeline, ops, types


class Common(Pipeline):
    def __init__(self, batch_size, num_threads, device_id, crop=8):
        super().__init__(batch_size, num_threads, device_id, seed=12 + device_id)
        self.decode = ops.decoders.Image(device="cpu", output_type=types.RGB)
        self.crop = ops.RandomResizedCrop(size=(crop, crop))


class Train(Common):
    def __init__(self, root, num_gpus, **kwargs):
        super().__init__(num_threads=1, **kwargs)
        shard = kwargs["device_id"]
        self.read = ops.readers.File(file_root=root, shard_id=shard, num_shards=num_gpus)

    def define_graph(self):
        files, labels = self.read(name="Reader")
        return self.crop(self.decode(files)), labels


class Switchable(Pipeline):
    def __init__(self, batch_size=2, device_id=0):
        Pipeline.__init__(self, batch_size, 1, device_id, seed=3)
        self.offsets = types.Constant([1.0, 2.0], device="cpu")
        self.noise = ops.random.Uniform(device="cpu" if device_id is None else "gpu", shape=[2])

    def define_graph(self):
        return self.noise() + self.offsets
