from kopt.cuda.devicearray import DeviceNDArray as DeviceNDArray
