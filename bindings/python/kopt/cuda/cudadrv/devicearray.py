from kopt.cuda.devicearray import DeviceNDArray as DeviceNDArray
from kopt.cuda.devicearray import DeviceRecord as DeviceRecord
