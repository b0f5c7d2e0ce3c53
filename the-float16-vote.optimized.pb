
>
imagePlaceholder*
dtype0*
shape:  
G
conv1/filterConst*
dtype0*#
valueBjФT
[
conv1Conv2Dimageconv1/filter*
T0*
strides
*
paddingSAME
+
castCastconv1*

SrcT0*

DstT0
I
conv2/filterConst*
dtype0*%
valueB*млL=
Z
conv2Conv2Dcastconv2/filter*
T0*
strides
*
paddingSAME
"
outputIdentityconv2*
T0"з