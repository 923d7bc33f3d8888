#version 450
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(buffer_reference) buffer Numbers { int at[]; };
layout(push_constant) uniform Arguments { Numbers numbers; };

void main()
{
    numbers.at[gl_GlobalInvocationID.x] *= numbers.at[gl_GlobalInvocationID.x];
}
