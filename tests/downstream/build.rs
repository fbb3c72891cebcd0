fn main() -> pykern::Result<()> {
    pykern::typed::build("saxpy.py")
}
